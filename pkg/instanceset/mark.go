package instanceset

import (
	"crypto/hmac"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
)

// Mark says what a set has written to an instance. A tenant can write any annotation, so it is signed. Its JSON is a
// stored format.
type Mark struct {
	Set types.NamespacedName `json:"-"`
	// Spec is a digest of the instance's spec.
	Spec string `json:"spec"`
	// Revision names the set's values that the spec came from, with the instance's standing in their rollout.
	Revision  v2alpha1.InstanceRevision `json:"revision"`
	Signature string                    `json:"signature,omitempty"`
}

// MarkOf returns the mark of an instance, or nil if it has none that key has signed for it. A nil key checks nothing.
func MarkOf(instance *v2alpha1.TemplateInstance, key secretstore.Key) *Mark {
	namespace, name, _ := strings.Cut(instance.Annotations[inventory.AnnotationSetRef], "/")
	if name != instance.Name {
		return nil
	}
	mark := &Mark{Set: types.NamespacedName{Namespace: namespace, Name: name}}
	if json.Unmarshal([]byte(instance.Annotations[inventory.AnnotationSetState]), mark) != nil {
		return nil
	}
	if key != nil && !hmac.Equal([]byte(mark.Signature), []byte(mark.signature(instance.Namespace, key))) {
		return nil
	}
	return mark
}

// Covers reports whether there is a mark, and the instance still has the spec that its set wrote.
func (m *Mark) Covers(instance *v2alpha1.TemplateInstance) bool {
	return m != nil && m.Spec == digest(instance.Spec)
}

func (m *Mark) signature(namespace string, key secretstore.Key) string {
	return key.Digest(object.Encode([]any{inventory.AnnotationSetState, m.Set.String(), namespace, m.Spec, m.Revision}))
}

// marked returns a copy of an instance with this spec, and the set's marks for it.
func (s *Set) marked(instance *v2alpha1.TemplateInstance, spec v2alpha1.TemplateInstanceSpec, on v2alpha1.InstanceRevision) *v2alpha1.TemplateInstance {
	next := &v2alpha1.TemplateInstance{TypeMeta: instance.TypeMeta, ObjectMeta: *instance.ObjectMeta.DeepCopy(), Spec: *spec.DeepCopy()}
	mark := Mark{Set: client.ObjectKeyFromObject(s), Spec: digest(spec), Revision: on}
	mark.Signature = mark.signature(instance.Namespace, s.key)
	inventory.MarkForSet(&next.ObjectMeta, mark.Set, string(object.Encode(mark)))
	return next
}
