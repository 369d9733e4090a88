from studyapp.jobs.runner import job_execute


def run_at_once(job_id, queue):
    """Stands in for the broker. tests/config/test_serve.py uses the real one."""
    job_execute(job_id)
