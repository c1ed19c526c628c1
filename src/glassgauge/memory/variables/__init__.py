"""Which of a task's variables a state holds, where they lie in it, and whether they are used."""
