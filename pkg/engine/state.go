package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// MaxListed is the most objects that a State names.
const MaxListed = 500

// State is what an instance stores in the cluster, so that its work survives a restart. The zero value is
// that of a new instance. An adapter may leave out the parts that it has no place for.
type State struct {
	// Kinds holds, in order, every kind that may have been applied, as discovery.FormatGVK spells it.
	Kinds []string
	// CheckedKinds holds those that the operator has been seen to have the rights for. It must come from
	// where a tenant cannot write. The engine only reads it.
	CheckedKinds []string
	// UnconfirmedKinds holds further kinds, from where a tenant can write. They are searched for the instance's objects,
	// and count for nothing else until ConfirmKinds moves them to Kinds.
	UnconfirmedKinds []string

	// Objects names the instance's objects, failures first. ObjectCount includes those past MaxListed.
	Objects     []Reference
	ObjectCount int
	// Listed says that Objects has been stored before, so that an empty list means no objects.
	Listed bool

	// Digest proves, after a restart, that the live objects are still as they were applied.
	Digest string
	// FinishedJobs holds the digest of each Job with a TTL that must not be created again.
	FinishedJobs []string
	// FailedJobs holds those of them that have failed, and so hold back higher steps even when they are gone.
	FailedJobs []string
	// PruneBase is the number of objects from before a change whose prune is not over.
	PruneBase int

	// Hooks is nil unless a chart has been rendered.
	Hooks *hooks.Progress
	// History decides whether the first run of hooks is needed.
	History History
}

// History says whether an instance that has stored no hooks may be installed all the same.
type History int

const (
	// HistoryKnown means that State tells all that has been applied.
	HistoryKnown History = iota
	// HistoryUnknown means that it is installed if its objects exist: they were restored from a backup, or
	// left by another operator.
	HistoryUnknown
	// HistoryInstalled means that another operator has installed it.
	HistoryInstalled
)

// Reference names one of an instance's objects.
type Reference struct {
	ID         object.ID
	APIVersion string
	// Generation is the object's own, as of its last apply.
	Generation int64
	// Digest is that of the render that was last applied to it, if there are steps.
	Digest string
	// Failed says that it could not be applied or removed.
	Failed bool
}

func referenceTo(live *object.Live, failed bool) Reference {
	return Reference{ID: live.ID, APIVersion: live.APIVersion, Generation: live.Generation, Failed: failed}
}

// clone returns a State that shares nothing that the engine changes in place.
func (s State) clone() State {
	s.FinishedJobs, s.FailedJobs = slices.Clone(s.FinishedJobs), slices.Clone(s.FailedJobs)
	if s.Hooks != nil {
		s.Hooks = new(*s.Hooks)
	}
	return s
}

func (s *State) setObjects(references []Reference) {
	failed := slices.DeleteFunc(slices.Clone(references), func(r Reference) bool { return !r.Failed })
	others := slices.DeleteFunc(slices.Clone(references), func(r Reference) bool { return r.Failed })
	s.Objects = append(failed, others...)[:min(len(references), MaxListed)]
	s.ObjectCount = len(references)
}

// keepObjects is setObjects for what a teardown has left. They keep their digests, which show that there are steps.
func (s *State) keepObjects(left []Reference) {
	digests := s.forApplier().Digests
	for i := range left {
		left[i].Digest = digests[left[i].ID]
	}
	s.setObjects(left)
}

// ObjectIDs returns the identities of Objects.
func (s *State) ObjectIDs() sets.Set[object.ID] {
	ids := make(sets.Set[object.ID], len(s.Objects))
	for _, reference := range s.Objects {
		ids.Insert(reference.ID)
	}
	return ids
}

// NoteFinished records the Jobs and hooks among an instance's own objects that have ended. Our finalizer
// keeps each of them until this is stored.
func (s *State) NoteFinished(owned []*object.Live) {
	*s = s.clone()
	for _, live := range owned {
		if digest := apply.FinishedJob(live); digest != "" && !slices.Contains(s.FinishedJobs, digest) {
			s.FinishedJobs = append(s.FinishedJobs, digest)
			if object.HasCondition(live.Decode(), "Failed") {
				s.FailedJobs = append(s.FailedJobs, digest)
			}
		}
		if s.Hooks != nil {
			s.Hooks.Note(live)
		}
	}
}

// Awaits reports whether live is a Job or a hook whose end NoteFinished has yet to record.
func (s *State) Awaits(live *object.Live) bool {
	if hooks.IsHook(live) {
		return s.Hooks != nil && s.Hooks.Awaits(live)
	}
	digest := apply.FinishedJob(live)
	tracked := slices.Contains(s.Kinds, discovery.FormatGVK(object.Job.WithVersion("v1")))
	return digest != "" && tracked && !slices.Contains(s.FinishedJobs, digest)
}

func (s *State) forApplier() apply.Stored {
	stored := apply.Stored{
		Digest: s.Digest, FinishedJobs: s.FinishedJobs, FailedJobs: s.FailedJobs, Digests: map[object.ID]string{},
		Failed: sets.Set[object.ID]{}, Generations: make(map[object.ID]int64, len(s.Objects)),
	}
	for _, reference := range s.Objects {
		stored.Generations[reference.ID] = reference.Generation
		if reference.Digest != "" {
			stored.Digests[reference.ID] = reference.Digest
		}
		if reference.Failed {
			stored.Failed.Insert(reference.ID)
		}
	}
	return stored
}
