"""Print the seconds that a command's Python function takes, given the command's arguments.

The function is called twice and the second call is timed, which excludes imports and loading compiled code.
"""

import inspect
import sys
import time

from fstphon import api, cli
from fstphon.wfst import constraint_compiler


def main():
    command_name = sys.argv[1]
    options = vars(cli.build_parser(command_name).parse_args(sys.argv[1:]))
    function = api.get_command_function(options.pop("command"))
    first_parameter = next(iter(inspect.signature(function).parameters.values()))
    arguments = ()
    if first_parameter.kind is first_parameter.VAR_POSITIONAL:
        arguments = options.pop(first_parameter.name)

    for call_index in range(2):
        # The timed call must not reuse the first call's compiled constraints or finished sweep.
        constraint_compiler._compile_terms.cache_clear()
        if command_name == "sweep":
            options["output"] += str(call_index)
        start_time = time.perf_counter()
        function(*arguments, **options)
    print(time.perf_counter() - start_time)


if __name__ == "__main__":
    main()
