"""The tasks that each tab of the page asks for. `tasks.TASKS` names them."""
