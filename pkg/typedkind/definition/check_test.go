package definition

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

func TestCheckRefusesTheGroupsOfOthers(t *testing.T) {
	for group, fault := range map[string]string{
		"apps": "has no dot", "k8s.io": "Kubernetes", "networking.k8s.io": "Kubernetes", "a.b.kubernetes.io": "Kubernetes", "cluster.x-k8s.io": "Kubernetes",
		"route.openshift.io": "OpenShift", "operators.coreos.com": "OpenShift",
		"templates.stakater.com": "Template Operator", "a.templates.v2.stakater.com": "Template Operator",
		"myk8s.io": "", "k8s.io.example.com": "", "platform.stakater.com": "",
	} {
		err := Check(webApp(t, "api: {kind: A, group: "+group+"}"), nil)
		assert.Equal(t, fault == "", err == nil, group)
		assert.Contains(t, errorText(err), fault, group)
	}
}

func TestCheckNamesEachFaultyField(t *testing.T) {
	const api = "api: {group: a.b, kind: A, columns: [{name: URL, field: url}]}, "
	for spec, wanted := range map[string]texts{
		"parameters: [{name: instance}], status: {fields: [{path: conditions}]}": nil,
		"instantiableBy: Kind": {"spec.instantiableBy"},
		api + "instantiableBy: Kind, parameters: [{name: instance, disableOverride: true}], status: {fields: [{path: url}, {path: db.outputs}]}": nil,
		api + "applyAs: InstanceServiceAccount, parameters: [{name: instance}, {name: a, aliases: [instance]}]": {
			"spec.api", "spec.parameters[instance]", "spec.parameters[a]", "spec.api.columns[0].field",
		},
		api + "status: {fields: [{path: url.host}, {path: conditions}, {path: conditions}, {path: outputs.a}, {path: observedGeneration}]}": {
			"spec.status.fields[conditions]", "spec.status.fields[outputs.a]", "spec.status.fields[observedGeneration]", "spec.api.columns[0].field",
		},
		api + "status: {includeFrom: {name: unread}}": nil,
		"api: {group: a.b, kind: A, columns: [{name: READY, field: a}, {name: name, field: a}, {name: x, field: a}, {name: X, field: a}]}, status: {fields: [{path: a}]}": {
			"spec.api.columns[0].name", "spec.api.columns[1].name", "spec.api.columns[3].name",
		},
	} {
		var paths texts
		if err := Check(parse[*v2alpha1.Template](t, "spec: {"+spec+"}"), nil); err != nil {
			for _, fault := range messages.Split(err) {
				paths = append(paths, messages.PathOf(fault))
			}
		}
		assert.Equal(t, wanted, paths, spec)
	}
}
