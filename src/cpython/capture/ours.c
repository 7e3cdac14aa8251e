/* Keeping refscope's own objects out of its answers.
 *
 * Readers mark what is ours by name: modules, classes, their instances, functions and frames.
 * Whatever would be freed along with those is ours too. */
#include "cpython/capture/walk.h"

void
mark_what_only_we_hold(Walk *walk)
{
    Snapshot *snapshot = walk->snapshot;
    uint32_t *released = walk_tallies(walk);
    for (size_t next = 0; next < walk->ours.count; next++) {
        Node holder = walk->ours.items[next];
        EACH_REFERENCE (edge, snapshot, holder) {
            Node target = snapshot->targets[edge];
            Label label = snapshot->labels[edge];
            if (label_strength(label) != STRENGTH_OWNED || snapshot->flags[target] & OBJECT_OURS) {
                continue;
            }
            /* The namespace of what is ours is ours, whoever else has a pointer to it. */
            if (++released[target] == snapshot->refcounts[target] ||
                label == walk->labels.dict_of) {
                snapshot->flags[target] |= OBJECT_OURS;
                ARRAY_PUSH(walk->scratch, &walk->ours, target);
            }
        }
    }
}
