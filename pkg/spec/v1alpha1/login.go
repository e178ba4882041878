package v1alpha1

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Login reads the chart's credentials. It also takes a ca.crt that stands beside a user name or
// password, since the API has no field for one.
func (c *Chart) Login(read func(object.ID) (*object.Live, error)) (charts.Credentials, error) {
	if len(c.Credentials) == 0 {
		return charts.Credentials{}, nil
	}
	data := map[string][]byte{}
	for _, key := range slices.Sorted(maps.Keys(c.Credentials)) {
		ref, secret := c.Credentials[key], &corev1.Secret{}
		live, err := read(object.ID{Kind: object.Secret.Kind, Namespace: ref.Namespace, Name: ref.Name})
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Decode().Object, secret)
		}
		if err != nil {
			return charts.Credentials{}, err
		}
		if data[key] = secret.Data[ref.Key]; len(data[key]) == 0 {
			return charts.Credentials{}, fmt.Errorf("%s has nothing under the key %q; add it, or correct the Template", live.ID, ref.Key)
		}
		if ca, ok := secret.Data["ca.crt"]; ok {
			data["ca.crt"] = ca
		}
	}
	return charts.CredentialsFrom(data)
}
