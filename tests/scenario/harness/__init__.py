"""Runs dfh as its users do, and stands in for its peers."""
