"""Lock a plan, write it out in prose, and check a run or an installation, from Python."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from prespec.engine.audit.lock import lock_path
from prespec.engine.audit.standing import load_standing, lock_plan
from prespec.inputs import DataLike, PathText, PlanLike, given_data, standing_of
from prespec.spec_schema.problems import Problem, Refusal

if TYPE_CHECKING:
    from prespec.engine.audit.qualification import Qualification
    from prespec.engine.audit.verification import Verification


def lock(plan: PathText, reason: str | None = None) -> str:
    """Freeze a plan file and give its fingerprint. A locked plan that has changed is amended, which needs a reason."""
    return lock_plan(Path(plan), reason)[0].latest.fingerprint


def diff(plan: PathText) -> list[dict[str, Any]]:
    """The changes since the plan was last locked, as results.json lists them."""
    deviations = load_standing(Path(plan)).deviations
    if deviations is None:
        hint = "`prespec lock` makes it. If the plan was moved or renamed, do the same with its lock."
        raise Refusal(Problem(f"The plan is not locked: there is no {lock_path(Path(plan)).name} beside it.", hint))
    return deviations


def sap(plan: PlanLike, out: PathText) -> None:
    """Write the statistical analysis plan, in the report's formats. It needs no data."""
    from prespec.engine.audit.sap import save_sap

    save_sap(standing_of(plan), Path(out))


def verify(
    folder: PathText,
    data: DataLike = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> "Verification":
    """Check an output folder against its hashes, run its plan again, and compare."""
    from prespec.engine.audit.verification import verify_folder
    from prespec.engine.parallel.executor import executor_for

    return verify_folder(Path(folder), given_data(data), executor_for(workers, scheduler, progress))


def validate_install(out: PathText, *, workers: int | None = None, progress: bool = False) -> "Qualification":
    """Run the packaged cases against values from R, and write the installation qualification record."""
    from prespec.engine.audit.qualification import qualify
    from prespec.engine.parallel.executor import executor_for

    return qualify(Path(out), executor_for(workers, None, progress))
