package typedkind

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
)

// The marks on the instance of a typed object.
const (
	// LabelKind holds the object's kind. Like any label, it only nominates.
	LabelKind = inventory.Prefix + "kind"
	// AnnotationMark holds the Mark.
	AnnotationMark = inventory.AnnotationTypedObject
)

// Mark says which typed object an instance was written for. It carries that object's labels and annotations, because
// on the instance itself they would make GitOps tools take it for theirs, and prune it. Its JSON is a stored format.
type Mark struct {
	metav1.TypeMeta `json:",inline"`
	Plural          string            `json:"plural"`
	Name            string            `json:"name"`
	UID             types.UID         `json:"uid,omitempty"`
	Generation      int64             `json:"generation,omitempty"`
	Created         metav1.Time       `json:"created,omitzero"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	// Spec is a digest of the spec that the instance was given.
	Spec      string `json:"spec"`
	Signature string `json:"signature,omitempty"`

	// namespace is the instance's, and so the typed object's.
	namespace string
}

// MarkOf returns an instance's mark, or nil. A tenant can write any annotation, so see Signed.
func MarkOf(instance metav1.Object) *Mark {
	text, marked := instance.GetAnnotations()[AnnotationMark]
	if !marked {
		return nil
	}
	mark := &Mark{namespace: instance.GetNamespace()}
	if json.Unmarshal([]byte(text), mark) != nil || InstanceName(mark.Kind, mark.Name) != instance.GetName() {
		return nil
	}
	return mark
}

// Signed reports whether there is a mark, and the operator wrote it in this namespace. A nil key checks nothing.
func (m *Mark) Signed(key secretstore.Key) bool {
	return m != nil && (key == nil || hmac.Equal([]byte(m.Signature), []byte(m.signature(key))))
}

func (m *Mark) signature(key secretstore.Key) string {
	unsigned := *m
	unsigned.Signature = ""
	return key.Digest(object.Encode([]any{AnnotationMark, m.namespace, unsigned}))
}

// Covers reports whether there is a mark, and the instance still has the spec that was written with it.
func (m *Mark) Covers(instance *v2alpha1.TemplateInstance) bool {
	return m != nil && m.Spec == digestOf(instance.Spec)
}

// digestOf goes by the values alone, since the API server spells JSON in a way of its own.
func digestOf(spec v2alpha1.TemplateInstanceSpec) string {
	var values any
	_ = json.Unmarshal(object.Encode(spec), &values) // It has just been encoded.
	sum := sha256.Sum256(object.Encode(values))
	return hex.EncodeToString(sum[:16])
}

// Resource returns that of the typed object.
func (m *Mark) Resource() schema.GroupVersionResource {
	return m.GroupVersionKind().GroupVersion().WithResource(m.Plural)
}

// String names the typed object in a message, as in "WebApp team-a/shop".
func (m *Mark) String() string { return fmt.Sprintf("%s %s/%s", m.Kind, m.namespace, m.Name) }

// Subject returns the metadata that templates see as an instance's: that of its typed object if it has one, and
// otherwise its own. The maps may be the instance's: do not change them.
func Subject(instance *v2alpha1.TemplateInstance) metav1.ObjectMeta {
	m := MarkOf(instance)
	if m == nil {
		return instance.ObjectMeta
	}
	return metav1.ObjectMeta{
		Namespace: m.namespace, Name: m.Name, UID: m.UID, Generation: m.Generation, CreationTimestamp: m.Created,
		Labels: m.Labels, Annotations: m.Annotations,
	}
}
