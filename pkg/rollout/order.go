package rollout

import "k8s.io/apimachinery/pkg/types"

// Wave holds instances, in order, that all move before those of the next wave.
type Wave struct {
	// Index is the place in spec.rollout.waves, or one past the last for instances that match none. It is
	// -1 for those that an unfinished rollout has left unavailable.
	Index     int
	Instances []types.NamespacedName
}

// Order returns the waves of the instances that have yet to move, and how many may be unavailable at once.
func Order(change Change) (waves []Wave, budget int, err error) {
	policy, err := ParsePolicy(change.Policy)
	if err != nil {
		return nil, 0, err
	}
	behind, moved := newPlan(change).partition(change, policy)
	for _, m := range behind {
		if len(waves) == 0 || waves[len(waves)-1].Index != m.wave {
			waves = append(waves, Wave{Index: m.wave})
		}
		last := &waves[len(waves)-1]
		last.Instances = append(last.Instances, types.NamespacedName{Namespace: m.Namespace, Name: m.Name})
	}
	return waves, policy.Budget(len(behind) + len(moved)), nil
}
