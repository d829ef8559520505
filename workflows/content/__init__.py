"""Keeps content once however many runs, approvals and deliveries name it, for as long as one of them holds it."""
