"""From a recipe and a data set to a model and its evaluation."""
