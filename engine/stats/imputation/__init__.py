"""The chained-equations sampler and its imputers: arrays in, arrays out."""
