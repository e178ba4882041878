package e2e

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

// publishEcho publishes a Template that writes each named parameter, as JSON, into a ConfigMap that
// has its instance's name. More of a definition may follow a name, as in "size, type: number".
func (ns *namespace) publishEcho(spec string, definitions ...string) {
	ns.t.Helper()
	ns.publish(echoTemplate(spec, definitions...))
}

func echoTemplate(spec string, definitions ...string) (fullSpec, body string) {
	spec, data := spec+"parameters:\n", "data:\n"
	for _, definition := range definitions {
		name, _, _ := strings.Cut(definition, ",")
		spec += "- {name: " + definition + "}\n"
		data += "  " + name + ": {{ toJson .parameters." + name + " | quote }}\n"
	}
	return spec, manifest("ConfigMap", "name: '{{ .instance.name }}'", data)
}

// echoes waits until an instance of publishEcho's Template has written this JSON for a parameter.
func (i instance) echoes(parameter, want string) {
	i.ns.t.Helper()
	i.ns.configMap(i.name).await(".data."+parameter, want)
}

// sourced returns an instance's spec.parameters. Each argument is the inside of one's flow map.
func sourced(parameters ...string) string {
	return "parameters:\n- {" + strings.Join(parameters, "}\n- {") + "}\n"
}

// fromSecretKey, fromConfigMapKey and fromObjectField return the inside of a parameter's flow map.
// The first two read the entry named "key", and more of the reference may follow the object's name.
func fromSecretKey(parameter, secret string) string {
	return fmt.Sprintf("name: %s, valueFrom: {secretKeyRef: {key: key, name: %s}}", parameter, secret)
}

func fromConfigMapKey(parameter, configMap string) string {
	return fmt.Sprintf("name: %s, valueFrom: {configMapKeyRef: {key: key, name: %s}}", parameter, configMap)
}

func fromObjectField(parameter, kind, selection, path string) string {
	return fmt.Sprintf("name: %s, valueFrom: {objectFieldRef: {apiVersion: %s, kind: %s, jsonPath: %q, %s}}",
		parameter, apiVersions[kind], kind, path, selection)
}

// orDefault follows one of the above.
const orDefault = ", defaultValue: fallback"

// secretWithKey returns a Secret with one entry, named "key".
func secretWithKey(name, value string) string {
	return manifest("Secret", "name: "+name, "data: {key: '"+encoded(value)+"'}")
}

// onWidgets picks the requests about this test's own kind.
func (ns *namespace) onWidgets(r controlplane.Request) bool {
	return r.Group == ns.expand(widgetGroup)
}

// awaitOpenWatches waits until the manager holds exactly so many watches of those that pick accepts.
func (ns *namespace) awaitOpenWatches(want int, pick func(controlplane.Request) bool) requests {
	ns.t.Helper()
	var open requests
	eventually(ns.t, func() error {
		open = allRequests(ns.t).where(func(r controlplane.Request) bool { return r.Verb == "watch" && r.Open && r.Code != 0 && pick(r) })
		if len(open) != want {
			return fmt.Errorf("%d watches are open, not %d: %v", len(open), want, open.lines())
		}
		return nil
	})
	return open
}

// readerAccount creates a ServiceAccount that the operator, by a grant of its own, may impersonate.
// It returns the account's user name.
func (ns *namespace) readerAccount(name string) string {
	ns.t.Helper()
	ns.apply(manifest("ServiceAccount", "name: "+name, ""))
	ns.permitImpersonation(name)
	return "system:serviceaccount:" + ns.name + ":" + name
}

func (ns *namespace) permitImpersonation(account string) (revoke func()) {
	ns.t.Helper()
	return ns.permitUser(controlplane.OperatorUser, "serviceaccounts/"+account, "impersonate")
}

// permitUser gives a user rights on a core resource, or on one "resource/name", in this namespace
// alone. Both it and the function that it returns wait until the API server acts on the change.
func (ns *namespace) permitUser(user, target string, verbs ...string) (revoke func()) {
	ns.t.Helper()
	resource, name, _ := strings.Cut(target, "/")
	role := fmt.Sprintf("permit-%d", sequence.Add(1))
	ns.apply(manifest("Role", "name: "+role,
		fmt.Sprintf("rules: [{apiGroups: [''], resources: [%s], resourceNames: [%s], verbs: [%s]}]", resource, name, strings.Join(verbs, ", "))) +
		manifest("RoleBinding", "name: "+role, fmt.Sprintf("roleRef: {kind: Role, name: %s}\nsubjects: [{kind: User, name: '%s'}]", role, user)))
	right := authorizationv1.ResourceAttributes{Namespace: ns.name, Resource: resource, Name: name, Verb: verbs[0]}
	ns.awaitVerdict(user, right, true)
	return func() {
		ns.t.Helper()
		ns.object("RoleBinding", role).delete()
		ns.awaitVerdict(user, right, false)
	}
}

func (ns *namespace) awaitVerdict(user string, right authorizationv1.ResourceAttributes, want bool) {
	ns.t.Helper()
	eventually(ns.t, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &right}}
		require.NoError(ns.t, cluster.Client.Create(ns.t.Context(), review))
		if review.Status.Allowed != want {
			return fmt.Errorf("whether %s may %s %s is still %t", user, right.Verb, right.Resource, !want)
		}
		return nil
	})
}
