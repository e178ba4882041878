package object

import (
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
)

// width bounds the requests that one instance has in flight.
const width = 8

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
		var group errgroup.Group
		group.SetLimit(width)
		for _, item := range byStage[stage] {
			group.Go(func() error {
				do(item)
				return nil
			})
		}
		_ = group.Wait() // do reports through its item.
	}
}
