"""The decide stage: statistics, confirmation, hard rules and the verdict."""
