"""From the database, or a user's file, to the material of a report. These modules load pandas."""
