package secretstore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

const (
	recordKind  = "generated"
	recordOwner = "templates.v2.stakater.com/generated-for"
	recordField = "record"
	// recordPublisher holds the namespace of the Template that generated the values.
	recordPublisher = "templates.v2.stakater.com/generated-by"
	// recordBinding holds the UIDs of the instance's namespace and of the record's own Secret. A restore gives the
	// Secret another UID, which tells a restored record from one that has outlived its namespace.
	recordBinding = "templates.v2.stakater.com/generated-in"
)

// Records keeps each instance's generated values in a Secret. That is named for the instance's
// namespace and name, not its UID, so that an instance restored from a backup finds it.
type Records struct {
	// NamespaceUID, if set, returns the UID of a namespace, or "" if it is not known to exist. Records are then bound to
	// their namespaces, and that of a former namespace of the same name counts as absent.
	NamespaceUID func(name string) types.UID

	secrets *Secrets
	// uncertain holds the instances for which a write failed. It may still have created a Secret that the informer
	// does not show yet.
	uncertain sync.Map
}

// NewRecords returns the records in the operator's namespace, once it has read them.
func NewRecords(ctx context.Context, hub *watch.Hub, client dynamic.Interface, namespace string) (*Records, error) {
	secrets, err := OpenSecrets(ctx, hub, client, namespace, recordKind, recordField)
	return &Records{secrets: secrets}, err
}

func recordName(instance types.NamespacedName) string {
	sum := sha256.Sum256([]byte(instance.String()))
	return recordKind + "-" + hex.EncodeToString(sum[:16])
}

func (r *Records) live(instance types.NamespacedName) (*object.Live, error) {
	if err := r.secrets.Informer.Err(); err != nil {
		return nil, fmt.Errorf("reading generated values: %w", err)
	}
	return r.secrets.Get(recordName(instance)), nil
}

// Get returns an instance's record, or nil if it has none.
func (r *Records) Get(instance types.NamespacedName) ([]byte, error) {
	live, err := r.live(instance)
	if live == nil || r.isOfFormerNamespace(live) {
		return nil, err
	}
	return r.secrets.Data(live)
}

// Publisher returns the namespace that PutFrom named for an instance's record, or "".
func (r *Records) Publisher(instance types.NamespacedName) string {
	if live, _ := r.live(instance); live != nil { // Get reports the error.
		return live.Annotations.Get(recordPublisher)
	}
	return ""
}

// Owners returns the key of every record, but for those that were restored and may be waiting for their instances.
func (r *Records) Owners() []types.NamespacedName {
	var keys []types.NamespacedName
	for _, live := range r.secrets.Informer.List() {
		if _, own := bindingOf(live); own == "" || own == live.UID {
			keys = append(keys, ownerOf(live))
		}
	}
	return keys
}

func ownerOf(record *object.Live) types.NamespacedName {
	namespace, name, _ := strings.Cut(record.Annotations.Get(recordOwner), "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// Put stores an instance's record, or removes it if record is empty. It fails rather than overwrite a
// record that Get has not shown.
func (r *Records) Put(ctx context.Context, instance types.NamespacedName, record []byte) error {
	return r.PutFrom(ctx, instance, record, "")
}

// PutFrom is like Put, and also records the namespace whose Templates alone may be given these values. It sends
// nothing for a record that is stored as it should be.
func (r *Records) PutFrom(ctx context.Context, instance types.NamespacedName, record []byte, publisher string) error {
	live, err := r.live(instance)
	switch {
	case err != nil:
		return err
	case len(record) == 0:
		return r.remove(ctx, instance, live)
	}
	annotations := map[string]string{recordOwner: instance.String(), recordPublisher: publisher}
	if namespace := r.namespaceUID(instance); namespace != "" {
		annotations[recordBinding] = binding(namespace, live)
	}
	if live != nil && r.holds(live, record, annotations) {
		return nil
	}
	if err := r.secrets.Write(ctx, recordName(instance), record, annotations, live); err != nil {
		r.uncertain.Store(instance, true)
		return fmt.Errorf("storing generated values: %w", err)
	}
	return nil
}

// holds lets a record that an earlier release has stored stay unbound, so that an upgrade writes none.
func (r *Records) holds(live *object.Live, record []byte, annotations map[string]string) bool {
	stored, err := r.secrets.Data(live)
	has, wanted := live.Annotations.Get(recordBinding), annotations[recordBinding]
	return err == nil && bytes.Equal(stored, record) && live.Annotations.Get(recordPublisher) == annotations[recordPublisher] &&
		(has == wanted || has == "" || wanted == "")
}

func (r *Records) remove(ctx context.Context, instance types.NamespacedName, live *object.Live) error {
	var options metav1.DeleteOptions
	if live != nil {
		options.Preconditions = &metav1.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion}
	} else if _, uncertain := r.uncertain.Load(instance); !uncertain {
		return nil
	}
	if err := r.secrets.Client.Delete(ctx, recordName(instance), options); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("removing generated values: %w", err)
	}
	r.uncertain.Delete(instance)
	if live != nil {
		r.secrets.Informer.Drop(live)
	}
	return nil
}
