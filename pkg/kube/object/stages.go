package object

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// maxInFlight bounds the requests that one instance has in flight.
const maxInFlight = 8

// InStages calls do for each item, several at a time, finishing each stage before the next. Stages
// come in applying order, or its reverse.
func InStages[T any](items []T, id func(T) ID, reverse bool, do func(T)) {
	byStage := map[Stage][]T{}
	for _, item := range items {
		stage := id(item).Stage()
		byStage[stage] = append(byStage[stage], item)
	}
	order := slices.Sorted(maps.Keys(byStage))
	if reverse {
		slices.Reverse(order)
	}
	for _, stage := range order {
		waiting := byStage[stage]
		var next atomic.Int64
		work := func() {
			for i := next.Add(1) - 1; i < int64(len(waiting)); i = next.Add(1) - 1 {
				do(waiting[i])
			}
		}
		// The caller works too, since its stack has grown already and most stages are small.
		var others sync.WaitGroup
		for range min(len(waiting), maxInFlight) - 1 {
			others.Go(work)
		}
		work()
		others.Wait()
	}
}
