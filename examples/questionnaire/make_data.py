"""Write questionnaires.csv: a simulated postal survey of 1,000 people, who are invited at each of four waves."""

from pathlib import Path

import prespec

PEOPLE, WAVES = 1000, 3
SECTIONS = {"area": 6, "walk": 6, "sleep": 2, "health": 6, "mood": 6, "home": 4}
ITEMS = [f"{section}{number}" for section, count in SECTIONS.items() for number in range(1, count + 1)]


def chance_of_missing(item: str) -> str:
    """The careful overlook sleep2, skippers leave out the walking questions, and the weary give up as they go."""
    careful = 0.12 if item == "sleep2" else 0.006
    skipper = 0.7 if item.startswith("walk") else careful + 0.02
    weary = 0.1 + 0.6 * ITEMS.index(item) / len(ITEMS)
    return f'if_else(style == "weary", {weary:.3f}, if_else(style == "skipper", {skipper:.3f}, {careful}))'


STUDY = {
    "groups": {"person": PEOPLE},
    "variables": {
        "age": {"type": "continuous", "mean": 54, "sd": 7, "range": [40, 70], "per": "person"},
        "sex": {"type": "categorical", "levels": ["male", "female"], "shares": [45, 55], "per": "person"},
        "style": {
            "type": "categorical",
            "levels": ["careful", "skipper", "weary"],
            "shares": [76, 16, 8],
            "logits": {"skipper": "0.05 * age", "weary": "0.06 * age"},
        },
        **{item: {"type": "ordinal", "levels": [1, 2, 3, 4, 5], "shares": [1, 2, 4, 2, 1]} for item in ITEMS},
        "next_wellbeing": {
            "type": "continuous",
            "mean": '70 - 0.1 * age - 2 * (sex == "female") - 8 * (style == "skipper") - 16 * (style == "weary")',
            "sd": 8,
            "effects": {"person": 5},
        },
    },
    "missing": {
        **{item: {"probability": chance_of_missing(item)} for item in ITEMS},
        "next_wellbeing": {
            "logit": f"-2.4 + 5 * sqrt(({' + '.join(f'is_missing({item})' for item in ITEMS)}) / {len(ITEMS)})",
            "effects": {"person": 1},
        },
    },
}

if __name__ == "__main__":
    rows = prespec.generate(STUDY, rows=PEOPLE * WAVES, seed=2011).drop(columns="style")
    rows.insert(1, "wave", rows.groupby("person").cumcount() + 1)
    returned = rows[(rows.wave == 1) | rows.next_wellbeing.shift().notna()]
    returned.to_csv(
        Path(__file__).with_name("questionnaires.csv"), index=False, float_format="%.0f", lineterminator="\n"
    )
