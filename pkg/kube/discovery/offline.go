package discovery

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// clusterScoped lists, by group, the well-known kinds that have no namespace.
var clusterScoped = map[string]string{
	"": "ComponentStatus Namespace Node PersistentVolume",
	"admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration " +
		"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
	"apiextensions.k8s.io":         "CustomResourceDefinition",
	"apiregistration.k8s.io":       "APIService",
	"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
	"flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
	"networking.k8s.io":            "IPAddress IngressClass ServiceCIDR",
	"node.k8s.io":                  "RuntimeClass",
	"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding",
	"resource.k8s.io":              "DeviceClass DeviceTaintRule ResourceSlice",
	"scheduling.k8s.io":            "PriorityClass",
	"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
	"templates.stakater.com":       "ClusterTemplateInstance Template",
}

// Offline returns a catalog that asks no cluster, and finds every kind. One that is neither built in nor
// defined among these objects is taken to be namespaced, and to have a regular plural.
func Offline(objects []*unstructured.Unstructured) *Catalog {
	known := &snapshot{preferred: map[schema.GroupKind]Kind{}}
	for _, u := range objects {
		if kind, defines := DefinedBy(u); defines {
			known.preferred[kind.GVK.GroupKind()] = kind
		}
	}
	c := &Catalog{}
	c.current.Store(known)
	return c
}

// IsOffline reports whether the catalog came from Offline.
func (c *Catalog) IsOffline() bool { return c.discovery == nil }

// WithDefinitions returns a copy of an offline catalog that also knows the CRDs among these objects.
func (c *Catalog) WithDefinitions(objects []*unstructured.Unstructured) *Catalog {
	known := maps.Clone(c.current.Load().preferred)
	extended := Offline(objects)
	maps.Copy(known, extended.current.Load().preferred)
	extended.current.Store(&snapshot{preferred: known, capabilities: c.current.Load().capabilities})
	return extended
}

// SetCapabilities sets what an offline catalog tells a chart of the cluster. Call it before any use.
func (c *Catalog) SetCapabilities(kubeVersion string, apiVersions []string) {
	c.current.Load().capabilities = capabilities{kubeVersion: kubeVersion, sorted: apiVersions}
}

// DefinedBy returns, without a version, the kind of which u is the CRD.
func DefinedBy(u *unstructured.Unstructured) (Kind, bool) {
	spec := func(path ...string) string {
		value, _, _ := unstructured.NestedString(u.Object, append([]string{"spec"}, path...)...)
		return value
	}
	group := schema.GroupVersion{Group: spec("group")}
	return Kind{
		GVK: group.WithKind(spec("names", "kind")), Resource: group.WithResource(spec("names", "plural")), Namespaced: spec("scope") != "Cluster",
	}, u.GetKind() == "CustomResourceDefinition"
}

func (s *snapshot) assume(gvk schema.GroupVersionKind) Kind {
	kind, defined := s.preferred[gvk.GroupKind()]
	return Kind{
		GVK:        gvk,
		Resource:   gvk.GroupVersion().WithResource(cmp.Or(kind.Resource.Resource, plural(gvk))),
		Namespaced: kind.Namespaced || (!defined && !slices.Contains(strings.Fields(clusterScoped[gvk.Group]), gvk.Kind)),
	}
}

func plural(gvk schema.GroupVersionKind) string {
	guess, singular := meta.UnsafeGuessKindToResource(gvk)
	// The library would give "gatewaies" and "sandboxs".
	for ending, suffix := range map[string]string{"ay": "s", "ey": "s", "oy": "s", "x": "es", "ch": "es", "sh": "es"} {
		if strings.HasSuffix(singular.Resource, ending) {
			return singular.Resource + suffix
		}
	}
	return guess.Resource
}
