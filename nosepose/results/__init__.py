"""The result table, and the other forms in which poses leave the tool."""
