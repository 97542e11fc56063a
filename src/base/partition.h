/* Disjoint sets of the numbers below n. Each set's root is its least member. */
#pragma once

static inline void lg_partition_reset(int *root, int n)
{
    for (int i = 0; i < n; i++) {
        root[i] = i;
    }
}

static inline int lg_partition_find(int *root, int i)
{
    while (root[i] != i) {
        root[i] = root[root[i]];
        i = root[i];
    }
    return i;
}

static inline void lg_partition_join(int *root, int i, int j)
{
    i = lg_partition_find(root, i);
    j = lg_partition_find(root, j);
    root[i > j ? i : j] = i > j ? j : i;
}

/* Numbers the sets and counts them. Set k is members[start[k] .. start[k + 1]), in rising order;
 * `start` needs room for n + 2. */
static inline int lg_partition_list(int *root, int n, int *set_of, int *start, int *members)
{
    int count = 0;
    start[0] = start[1] = 0;
    for (int i = 0; i < n; i++) {
        int first = lg_partition_find(root, i);
        if (first == i) {
            start[count + 2] = 0;
        }
        set_of[i] = first == i ? count++ : set_of[first];
        start[set_of[i] + 2]++;
    }
    for (int k = 0; k < count; k++) {
        start[k + 2] += start[k + 1];
    }
    for (int i = 0; i < n; i++) {
        members[start[set_of[i] + 1]++] = i;
    }
    return count;
}
