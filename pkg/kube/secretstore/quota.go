package secretstore

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const (
	// DefaultQuota is the default of --max-stored-per-namespace.
	DefaultQuota = 10 << 20
	// blockBytes is the unit in which a Secret is charged, so that many small ones are bounded too.
	blockBytes = 1 << 10
	// recountInterval is how long Secrets that somebody else has created, as in a restore, may go uncounted.
	recountInterval = time.Minute
)

// Quota bounds what is stored for each namespace, over all kinds of state together. It refuses a write that would
// grow a namespace's share past the limit, and never removes anything.
type Quota struct {
	limit int64

	mu    sync.Mutex
	kinds []*Secrets
	// charges holds what each Secret costs, by its name, and used their sum for each namespace. Between recounts they
	// only grow, which keeps a write from having to look at every Secret.
	charges map[string]charge
	used    map[string]int64
	counted time.Time
}

type charge struct {
	namespace string
	bytes     int64
	// version is the resourceVersion that bytes was measured at, if it was.
	version string
	// writing says that a write is under way, which the informer cannot show yet.
	writing bool
}

// QuotaError is the refusal of a write. Its message does not vary with what is stored, so that a retry changes no status.
type QuotaError struct {
	Namespace string
	Limit     int64
}

func (e *QuotaError) Error() string {
	return fmt.Sprintf("this would take what the operator stores for namespace %s past the limit of %s, which revisions, generated values "+
		"and chart renders share; what is stored stays: delete instances or Templates there, or ask an administrator to raise "+
		"--max-stored-per-namespace", e.Namespace, messages.Size(e.Limit))
}

// NewQuota returns a Quota of this many bytes for each namespace.
func NewQuota(limit int64) *Quota {
	return &Quota{limit: limit, charges: map[string]charge{}, used: map[string]int64{}}
}

// LimitBy charges each Secret to the namespace of its owner, whom an annotation gives as NAMESPACE/NAME or
// KIND:NAMESPACE/NAME. Call it before the first write.
func (s *Secrets) LimitBy(quota *Quota, ownerAnnotation string) {
	quota.mu.Lock()
	defer quota.mu.Unlock()
	s.quota, s.ownerAnnotation = quota, ownerAnnotation
	quota.kinds = append(quota.kinds, s)
}

// LimitBy charges the records to their instances' namespaces.
func (r *Records) LimitBy(quota *Quota) { r.secrets.LimitBy(quota, recordOwner) }

func (s *Secrets) namespaceOf(annotations map[string]string) string {
	namespace, _, _ := strings.Cut(annotations[s.ownerAnnotation], "/")
	return namespaceOf(types.NamespacedName{Namespace: namespace})
}

func costOf(data []byte) int64 { return int64(len(data)/blockBytes+1) * blockBytes }

func (s *Secrets) costOfStored(secret *object.Live) int64 {
	if secret == nil {
		return 0
	}
	data, _ := s.Data(secret) // The server accepts nothing but base64.
	return costOf(data)
}

// reserve makes room for a write that takes a Secret from one cost to another. Call written when that has ended.
func (q *Quota) reserve(name, namespace string, before, after int64) error {
	if after <= before {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	fits := func() bool { return q.used[namespace]-q.charges[name].bytes+after <= q.limit }
	if !fits() || time.Since(q.counted) > recountInterval {
		q.recount()
	}
	if !fits() {
		return &QuotaError{Namespace: namespace, Limit: q.limit}
	}
	q.used[namespace] += after - q.charges[name].bytes
	q.charges[name] = charge{namespace: namespace, bytes: after, writing: true}
	return nil
}

func (q *Quota) written(name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c := q.charges[name]; c.writing {
		c.writing = false
		q.charges[name] = c
	}
}

// recount makes the charges those of the Secrets that exist, and of the writes that are under way.
func (q *Quota) recount() {
	last := maps.Clone(q.charges)
	maps.DeleteFunc(q.charges, func(_ string, c charge) bool { return !c.writing })
	for _, kind := range q.kinds {
		for _, secret := range kind.Informer.List() {
			c := last[secret.ID.Name]
			if !c.writing && c.version != secret.ResourceVersion {
				c = charge{namespace: kind.namespaceOf(secret.Annotations.Map()), bytes: kind.costOfStored(secret), version: secret.ResourceVersion}
			}
			q.charges[secret.ID.Name] = c
		}
	}
	clear(q.used)
	for _, c := range q.charges {
		q.used[c.namespace] += c.bytes
	}
	q.counted = time.Now()
}
