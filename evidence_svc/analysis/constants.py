"""The thresholds that decide what counts as a fault, and whose it is, each with its reason."""

import math

# Sizes run from 0 to 1. For a measure that moves, the size is ln(factor) / (ln(factor) + 1).
FAINT = 0.1  # a tenth more: not worth a line
CLEAR = 0.3  # half as much again: healthy systems do that now and then
STRONG = 0.55  # over three times as much: enough to carry a verdict
CERTAIN = 0.9  # a state that is read off, not estimated

# Telling a move from noise
SLICES = 12  # of the window: enough to date an onset, few enough that each holds some requests
LEAST_NOISE = 0.08  # no series is trusted to be steadier than this, as a log ratio
NOISE_MULTIPLES = (1.5, 4.0)  # a move is noise up to the first multiple of its usual swing, and clear from the second
HELD = 2 / 3  # the quantile taken as the incident's level: a third of the window must reach it, so a spike does not
ENOUGH_SAMPLES = 3  # one or two may be one slow request
ENOUGH_REQUESTS = 30  # behind a percentile or a rate; over fewer, one cold start moves it
PEER_SAMPLES = 12  # a short baseline borrows the noise of the same metric elsewhere, as if it were this many samples
CHANCE = 3.0  # among many comparisons, a log likelihood ratio this high turns up by itself
CONVINCING = 8.0  # this much beyond chance makes a size of one half
MULTIPLIED = 5  # errors that were there already count once they are this many times as frequent
DOUBTFUL = 0.5  # what evidence counts for when something that would confirm it is missing

# Amounts too small to matter, which are added to both sides of a comparison
SMALL_DELAY = 0.25  # of a usual whole request
SMALL_FAILURE_SHARE = 0.002  # of requests
SMALL_LOAD = 0.2  # of a capacity
SMALL_RATE = 0.05  # cores, or events a second
SMALL_BYTES = 20e6  # a runtime allocates and collects this much unasked
SMALL_PART = 0.03  # of the largest value seen
MANY_REQUESTS = 0.2  # a share of requests beyond which a change is not marginal
FULL = 0.85  # of a limit; servers keep a reserve, and scrapes miss the peaks

# Time
SLACK = 1 / 6  # of the window: onsets this close are simultaneous, since clocks and scrapes are no finer
CLOCK_SKEW = 5.0  # seconds by which a change may be logged after its first effect
PROMPTLY = 60.0  # seconds; a change that took longer to tell did not tell at once, however long the window
LEAST_LOOK_BACK = 180.0  # seconds; a stated start is off by a minute or two however short the window
RECENT = 2 / 3  # of the look-back: how far "just before the incident" reaches

# Whose harm it is
MOST_GUESSES = 15  # candidates tried for a call that is not known, which keeps the work linear
COMPARABLE = 0.6  # a cause is at least this large beside its effect; percentiles blur an exact match
FAN_OUT = 15  # how many times over one request may wait for the same callee
TIMES_OUT = math.log(10)  # a slowdown that can make callers give up
MOST = 0.6  # of the harm, or of a group's members
