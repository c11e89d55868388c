"""One job in a second process."""

import subprocess
import sys
from textwrap import dedent


def test_the_parent_does_the_job_only_if_the_child_could_not():
    """In a new process, since pytest's may have threads, and then nothing is forked."""
    program = """
        import os
        from promptweld.driver.meanwhile import meanwhile

        parent = os.getpid()
        with meanwhile(os.getpid) as result:
            print(result() == parent)
        with meanwhile(lambda: "here" if os.getpid() == parent else 1 / 0) as result:
            print(result())
    """
    printed = subprocess.check_output([sys.executable, "-c", dedent(program)], text=True)
    assert printed.split() == ["False", "here"]
