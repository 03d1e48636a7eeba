package costs

func count[T any](items []T, test func(T) bool) int { return len(filter(items, test)) }

func filter[T any](items []T, test func(T) bool) (kept []T) {
	for _, item := range items {
		if test(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// spread returns at most limit of the items, at even distances.
func spread[T any](items []T, limit int) []T {
	if len(items) <= limit {
		return items
	}
	some := make([]T, limit)
	for i := range some {
		some[i] = items[i*len(items)/limit]
	}
	return some
}

// mostly reports whether a test holds for more than half of the items, by a sample of them.
func mostly[T any](items []T, test func(T) bool) bool {
	some := spread(items, treeSample)
	return 2*count(some, test) > len(some)
}

func groupBy[T any, K comparable](items []T, keyOf func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		key := keyOf(item)
		groups[key] = append(groups[key], item)
	}
	return groups
}
