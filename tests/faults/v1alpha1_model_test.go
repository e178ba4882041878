package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

const (
	v1alpha1Prefix = "templates.stakater.com/"
	// v1alpha1Kind opens the kind in an id of that API, since both APIs have kinds of the same name.
	v1alpha1Kind = "v1alpha1 "
)

// v1alpha1Template is a v1alpha1 Template, as the test sees it.
type v1alpha1Template struct {
	id
	// engine says which of the resources renders the parts: "manifests", "gotemplate" or "helm".
	engine string
	parts  map[string]part
	// mapped copies the ConfigMap "source" from the namespace home.
	mapped bool
	// home also gets the one object that all namespaces of the ClusterTemplateInstance render.
	home string
	// flaw, if set, keeps every instance from being deployed.
	flaw  string
	edits int
}

// objects is what an instance should have of the parts. Called with placeholders for arguments, it gives the template.
func (m *v1alpha1Template) objects(namespace, name, colour string) map[id]map[string]string {
	return (&templateModel{parts: m.parts}).objects(namespace, name, colour)
}

// editCounts is a ConfigMap that says how often the Template, the instance and the namespace had been edited when
// it was rendered. Status does not, and without it a check could pass on a state that only resembles the latest.
func (m *v1alpha1Template) editCounts(namespace, name, instanceEdits, namespaceEdits string) (id, map[string]string) {
	return id{"ConfigMap", namespace, name + "-edits"},
		map[string]string{"text": strconv.Itoa(m.edits), "instance": instanceEdits, "namespace": namespaceEdits}
}

func (m *v1alpha1Template) shared() (id, map[string]string) {
	return id{"ConfigMap", m.home, clusterInstanceName + "-shared"}, map[string]string{"text": strconv.Itoa(m.edits)}
}

func (m *v1alpha1Template) partManifests(namespace, name, colour string) []string {
	var manifests []string
	for at, content := range m.objects(namespace, name, colour) {
		manifests = append(manifests, at.manifest(content))
	}
	slices.Sort(manifests)
	return manifests
}

func (m *v1alpha1Template) manifest() string {
	counts, content := m.editCounts("${NAMESPACE}", "${NAME}", "${EDITS}", "${namespace.metadata.labels.edits}")
	manifests := []string{counts.manifest(content)}
	shared, content := m.shared()
	documents := []string{
		fmt.Sprintf("{{ if eq .NAME %q }}%s{{ end }}", clusterInstanceName, shared.manifest(content)),
	}
	if m.flaw != refusedDrop {
		login := id{"Secret", "{{ .NAMESPACE }}", "{{ .NAME }}-login"}.manifest(map[string]string{"text": anyPassword})
		documents = append(documents, "{{ $password := randAlphaNum 20 }}", login)
	}
	switch m.flaw {
	case failingRender:
		documents = append(documents, `{{ fail "on purpose" }}`)
	case takenName:
		manifests = append(manifests, id{"ConfigMap", "${NAMESPACE}", "bystander"}.manifest(map[string]string{"text": "taken"}))
	case refusedDrop:
		manifests = append(manifests, refusedObject("${NAMESPACE}", "${NAME}"))
	}

	resources, substituted := tree{}, m.partManifests("${NAMESPACE}", "${NAME}", "${COLOUR}")
	switch m.engine {
	case "manifests":
		manifests = append(manifests, substituted...)
	case "gotemplate":
		documents = append(documents, m.partManifests("{{ .NAMESPACE }}", "{{ .NAME }}", "{{ .COLOUR }}")...)
	case "helm":
		resources["helm"] = tree{
			"chart":  tree{"repository": tree{"repoUrl": repository.URL(), "name": "relay", "version": "1.0.0"}},
			"values": "objects: [" + strings.Join(substituted, ", ") + "]",
		}
	}
	resources["manifests"] = json.RawMessage("[" + strings.Join(manifests, ", ") + "]")
	resources["gotemplate"] = strings.Join(documents, "\n---\n")
	if m.mapped {
		resources["resourceMappings"] = tree{"configMaps": []tree{{"namespace": m.home, "name": "source"}}}
	}
	u := m.stub()
	u.Object["parameters"], u.Object["resources"] = []tree{{"name": "NAME"}, {"name": "COLOUR"}, {"name": "EDITS"}}, resources
	return string(object.Encode(u.Object))
}

// v1alpha1Instance is an instance of either kind, as the test sees it.
type v1alpha1Instance struct {
	// name opens the names of its objects.
	name, colour string
	// tiers are the values of the label "tier" that a ClusterTemplateInstance selects.
	tiers []string
	edits int
}

func (m v1alpha1Instance) manifest(at, template id) string {
	spec := tree{"template": template.name, "sync": true, "parameters": []tree{
		{"name": "NAME", "value": m.name}, {"name": "COLOUR", "value": m.colour}, {"name": "EDITS", "value": strconv.Itoa(m.edits)},
	}}
	if at.namespace == "" {
		spec["selector"] = tree{
			"matchLabels":      tree{"tenant-of": template.name},
			"matchExpressions": []tree{{"key": "tier", "operator": "In", "values": m.tiers}},
		}
	}
	return at.withSpec(spec)
}

// tenantNamespace is a namespace that a ClusterTemplateInstance or a set may select, as the test sees it.
type tenantNamespace struct {
	tier  string
	edits int
}
