"""Recurrent networks as Keras describes them."""
