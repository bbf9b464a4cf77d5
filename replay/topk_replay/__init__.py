"""Reads vote logs, ranks their items, and replays them as the voters of a selection."""
