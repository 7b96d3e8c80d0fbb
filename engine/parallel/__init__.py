"""Fixed units of work, mapped over this process, further ones or a Dask cluster, with the same results on any."""
