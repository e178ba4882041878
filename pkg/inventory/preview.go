package inventory

// PruneDeletes reports whether pruning would delete the object, rather than release it or find it gone.
func (item Item) PruneDeletes() bool {
	decided, err := policyOf(item.Live, Prune, false)
	return err == nil && decided == policyDelete && !item.Terminating
}
