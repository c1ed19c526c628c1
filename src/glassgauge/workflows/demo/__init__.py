"""`glassgauge demo`, and the models that it ships with."""
