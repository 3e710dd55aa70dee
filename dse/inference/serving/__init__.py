"""Serving a language model: what a step costs, the steady state, and a simulation request by request."""
