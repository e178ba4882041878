package typedkind

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
)

func kindNamed(name string) Kind {
	kind, _ := Of(&v2alpha1.Template{
		ObjectMeta: metav1.ObjectMeta{Namespace: "platform", Name: "web"},
		Spec:       v2alpha1.TemplateSpec{API: &v2alpha1.APISpec{Group: "example.com", Kind: name}},
	})
	return kind
}

func TestThePluralFollowsEnglish(t *testing.T) {
	for kind, want := range map[string]string{"WebApp": "webapps", "Gateway": "gateways", "Policy": "policies", "Ingress": "ingresses", "Mailbox": "mailboxes", "Mesh": "meshes"} {
		assert.Equal(t, want+".example.com", kindNamed(kind).CRDName())
	}
}

func TestALongNameIsCutAndStaysValidAndDistinct(t *testing.T) {
	for padding := range 3 {
		stem := strings.Repeat("x", padding) + strings.Repeat("a.", 124)
		first, second := InstanceName("WebApp", stem+"1"), InstanceName("WebApp", stem+"2")
		assert.Empty(t, validation.IsDNS1123Subdomain(first))
		assert.NotEqual(t, first, second)
	}
}

func TestAnInstanceHasLiteralValuesAndAMarkThatShowsTampering(t *testing.T) {
	typed := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(`
apiVersion: example.com/v1
kind: WebApp
metadata: {namespace: team, name: shop, uid: u1, generation: 3, labels: {tier: gold}}
spec:
  id: 9007199254740993
  token: {valueFrom: {secretKeyRef: {name: admin, key: token}}}
  instance: {version: "1", suspend: true, dependsOn: [{kind: Database, name: db}, {name: database-db}, {name: plain}]}`), typed))
	kind, key := kindNamed("WebApp"), secretstore.Key("key")
	instance, err := kind.Instance(typed, nil, key)
	require.NoError(t, err)
	//nolint:testifylint // JSONEq would round the large integer.
	assert.Equal(t, `{"templateRef":{"name":"web","namespace":"platform","version":"1"},"parameters":[{"name":"id","value":9007199254740993},`+
		`{"name":"token","value":{"valueFrom":{"secretKeyRef":{"key":"token","name":"admin"}}}}],`+
		`"dependsOn":[{"name":"database-db"},{"name":"plain"}],"suspend":true}`, string(object.Encode(instance.Spec)))
	assert.Equal(t, "shop", Subject(instance).Name)
	assert.Equal(t, map[string]string{"tier": "gold"}, Subject(instance).Labels)
	live := object.Snapshot(typed)
	require.True(t, IsUpToDate(instance, live, key))

	for name, test := range map[string]struct {
		edit func(*v2alpha1.TemplateInstance)
		ours bool
	}{
		"another value":               {func(i *v2alpha1.TemplateInstance) { i.Spec.Parameters[0].Value.Raw = []byte("9007199254740992") }, true},
		"another Template":            {func(i *v2alpha1.TemplateInstance) { i.Spec.TemplateRef.Name = "other" }, true},
		"an owner":                    {func(i *v2alpha1.TemplateInstance) { i.OwnerReferences = []metav1.OwnerReference{{Name: "x"}} }, true},
		"a request of its own":        {func(i *v2alpha1.TemplateInstance) { i.Annotations[v2alpha1.RegenerateAnnotation] = "1" }, true},
		"another namespace":           {func(i *v2alpha1.TemplateInstance) { i.Namespace = "copy" }, true},
		"a copy for another Template": {func(i *v2alpha1.TemplateInstance) { i.Namespace, i.Spec.TemplateRef.Name = "copy", "other" }, false},
		"another name":                {func(i *v2alpha1.TemplateInstance) { i.Name = "webapp-other" }, false},
		"no mark":                     {func(i *v2alpha1.TemplateInstance) { i.Annotations = nil }, false},
	} {
		edited := instance.DeepCopy()
		test.edit(edited)
		assert.False(t, IsUpToDate(edited, live, key), name)
		assert.Equal(t, test.ours, kind.CheckOwner(edited, key) == nil, name)
	}
	kind.GVK.Group = "other.example.com"
	assert.ErrorContains(t, kind.CheckOwner(instance, key), "belongs to WebApp team/shop of example.com/v1")
}
