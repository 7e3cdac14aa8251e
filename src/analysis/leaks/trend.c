#include "analysis/leaks/trend.h"

#include "base/array.h"

/* How many times slower than another a batch may grow, and still be said to keep pace. */
#define TOLERANCE 2.2

/* A leak on one call in many falls unevenly into batches, so each figure is give or take a half. */
static bool
keeps_pace(const Trend *trend, const Batches *batches, Batch batch, Batch other)
{
    double most = ((double)trend->in[batch] + 0.5) / (double)batches->calls[batch];
    double least = ((double)trend->in[other] - 0.5) / (double)batches->calls[other];
    return most * TOLERANCE >= least;
}

/* Either short batch may include the end of the warming up, so the slower one sets the pace. */
bool
trend_is_steady(const Trend *trend, const Batches *batches)
{
    for (int batch = 0; batch < batches->count; batch++) {
        if (trend->in[batch] <= 0 ||
            (batch >= BATCH_LONG && !keeps_pace(trend, batches, batch, BATCH_FIRST) &&
             !keeps_pace(trend, batches, batch, BATCH_SECOND))) {
            return false;
        }
    }
    return batches->count < BATCH_COUNT || keeps_pace(trend, batches, BATCH_LAST, BATCH_LONG);
}

double
trend_rate(const Trend *trend, const Batches *batches)
{
    int64_t growth = 0, calls = 0;
    for (int batch = LARGER(batches->count - 2, 0); batch < batches->count; batch++) {
        growth += trend->in[batch];
        calls += batches->calls[batch];
    }
    return (double)growth / (double)calls;
}

int64_t
trend_total(const Trend *trend)
{
    int64_t total = 0;
    for (int batch = 0; batch < BATCH_COUNT; batch++) {
        total += trend->in[batch];
    }
    return total;
}

void
trend_add(Trend *trend, const Trend *other, int factor)
{
    for (int batch = 0; batch < BATCH_COUNT; batch++) {
        trend->in[batch] += factor * other->in[batch];
    }
}
