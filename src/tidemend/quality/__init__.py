"""Quality control. Start at `flagging.py`, which says what each check's failure does to an hour."""
