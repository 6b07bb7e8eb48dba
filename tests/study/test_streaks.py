from juror.outcomes import ErrorKind, Fault
from juror.study.streaks import ProviderStreak

DOWN = Fault(ErrorKind.PROVIDER, "503")
TRIALS = [("a", "flat", 1), ("a", "pd", 1), ("a", "none", 1), ("b", "flat", 1)]


def streak_of(trials, *, tasks=2, tried_before=(), tried_again=False):
    streak = ProviderStreak(tasks, tried_before)
    for trial in trials:
        streak.add(trial, DOWN, tried_again=tried_again)
    return streak


def test_several_trials_lost_in_a_row_are_an_outage():
    assert streak_of(TRIALS).outage().kind is ErrorKind.PROVIDER
    assert streak_of(TRIALS[:3], tasks=1).outage()


def test_a_short_outage_is_left_to_the_retries():
    assert not streak_of(TRIALS, tried_again=True).outage()


def test_a_trial_that_the_provider_served_ends_the_streak():
    streak = streak_of(TRIALS)
    streak.add(("b", "pd", 1), None, tried_again=False)
    assert not streak.outage(at_end=True)


def test_trials_that_the_provider_always_fails_cannot_block_the_others():
    for streak in streak_of(TRIALS[:3]), streak_of(TRIALS, tried_before=TRIALS):
        assert not streak.outage()
        assert streak.outage(at_end=True)
