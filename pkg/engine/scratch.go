package engine

// Scratch returns an Instance for a Build, Plan and DryRun of another Input, which then leave no trace in what i
// remembers of its applies. It shares i's watches and its place in the render queue, so it must not be closed, and
// only one of the two may be in use at a time.
func (i *Instance) Scratch(state State) *Instance {
	scratch := &Instance{Inventory: i.Inventory, engine: i.engine, owner: i.owner, records: i.records, releaseWitness: i.releaseWitness}
	scratch.Load(state)
	return scratch
}
