"""Keep an agent's changes to the verifier's own tools out of the verdict.

``needs`` reads from the verifier's scripts what it uses. ``baseline`` finds that in the image, and
records it. After the agent's work, ``changes`` says which differences must be undone, and
``guard`` undoes them.
"""
