"""Fill gaps: `routing` picks each gap's method, `training` fits and tests the models, and `filling` applies them."""
