rules:
  unpinned-uses:
    config:
      policies:
        # Actions are pinned to an exact version's tag.
        "*": ref-pin
