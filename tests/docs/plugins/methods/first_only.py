"""An example method, which stops after the first constraint that `gain` selects."""

from fstphon.learning.methods.gain import GainMethod


class FirstOnlyMethod(GainMethod):
    def select_constraint(self, search, history):
        if history:
            return []
        return super().select_constraint(search, history)

    def describe_stop_reason(self, settings):
        return "one is enough"


METHOD = FirstOnlyMethod()
