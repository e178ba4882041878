//go:build upgrade

package upgrade

import (
	"fmt"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// These are the scenarios of templates.stakater.com/v1alpha1. In each, the Template and the instances are named $NS.

const (
	v1alpha1Version = "templates.stakater.com/v1alpha1"
	readyStatus     = `.status.conditions[?(@.type=="Ready")].status`
	selectsSiblings = "selector: {matchLabels: {selected-by: $NS}}, "
	editedGreeting  = "parameters: [{name: GREETING, value: edited}]"

	greetingManifest = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {key: "${GREETING}"}}`
)

// randomSecret is the line of a Template's resources that renders the Secret "random".
var randomSecret = fmt.Sprintf("gotemplate: %q\n", passwordSecret("random"))

func applyV1alpha1(ns *framework.Namespace, kind, fields string) framework.Object {
	ns.Apply(fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: $NS}\n%s", v1alpha1Version, kind, fields))
	return ns.ObjectOf(v1alpha1Version, kind, "$NS")
}

func publishV1alpha1(ns *framework.Namespace, resources string) framework.Object {
	return applyV1alpha1(ns, "Template", "parameters: [{name: GREETING, value: hello}]\nresources:\n"+framework.Indent(resources))
}

// instantiateV1alpha1 creates or replaces an instance of either kind. spec goes inside a flow map.
func instantiateV1alpha1(ns *framework.Namespace, kind, spec string) framework.Object {
	return applyV1alpha1(ns, kind, "spec: {template: $NS, "+spec+"}")
}

// v1alpha1Instance has all four kinds of resources, with random values, finished hooks and an expired Job.
func v1alpha1Instance(ns *framework.Namespace) scenario {
	ns.Sibling("sources").Apply(framework.ConfigMap("mapped", "first"))
	const once = `{apiVersion: batch/v1, kind: Job, metadata: {name: once},
  spec: {` + withTTL + `, template: {spec: {restartPolicy: Never, containers: [{name: main, image: once}]}}}}`
	template := publishV1alpha1(ns, randomSecret+`manifests: [`+greetingManifest+`, `+once+`]
resourceMappings: {configMaps: [{name: mapped, namespace: $NS-sources}]}
helm:
  chart: {repository: {name: web, version: 1.0.0, repoUrl: "`+ns.ChartRepository(chartserver.Options{}, hookedChart).URL()+`"}}
  values: "greeting: ${GREETING}"`)
	instance := instantiateV1alpha1(ns, "TemplateInstance", "sync: true")
	finishInstallHooks(ns)
	instance.Await(".status.status", "Deployed")
	framework.FinishJob(ns.Object("Job", "once"))
	expireJob(ns.Object("Job", "once"))
	password, installHook := ns.Object("Secret", "random").Field(".data.key"), ns.Object("Job", "migrate").UID()

	return scenario{
		repaired: []framework.Object{ns.Object("Secret", "random"), ns.Object("Secret", "login"), ns.ConfigMap("mapped")},
		owners:   []framework.Object{instance, template, ns.Sibling("sources").ConfigMap("mapped")},
		edit: func(ns *framework.Namespace) {
			ns.Sibling("sources").Apply(framework.ConfigMap("mapped", "second"))
			ns.ConfigMap("mapped").Await(".data.key", "second")

			instance := instantiateV1alpha1(ns, "TemplateInstance", "sync: true, "+editedGreeting)
			ns.Object("Job", "migrate").AwaitReplaced(installHook)
			framework.FinishJob(ns.Object("Job", "migrate"))
			ns.ConfigMap("web").Await(".data.key", "edited")
			ns.ConfigMap("settings").Await(".data.key", "edited")
			instance.Await(".status.status", "Deployed")
			assert.Equal(ns.T, password, ns.Object("Secret", "random").Field(".data.key"))
			ns.Object("Job", "once").AssertAbsent()
			ns.Object("Job", "seed").AssertAbsent()
		},
	}
}

// v1alpha1ClusterInstance has two namespaces, which have a password each and share a ClusterRole.
func v1alpha1ClusterInstance(ns *framework.Namespace) scenario {
	first, second := selectedNamespace(ns, "a"), selectedNamespace(ns, "b")
	const shared = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}"
	template := publishV1alpha1(ns, randomSecret+"manifests: ["+greetingManifest+", "+shared+"]")
	instance := instantiateV1alpha1(ns, "ClusterTemplateInstance", selectsSiblings+"sync: true")
	instance.Await(".status.deployedNamespaces.*.status", "Deployed Deployed")
	instance.Await(readyStatus, "True")
	password, role := second.Object("Secret", "random").Field(".data.key"), ns.Object("ClusterRole", "$NS").UID()

	return scenario{
		repaired: []framework.Object{first.Object("Secret", "random"), second.Object("Secret", "random")},
		owners:   []framework.Object{instance, template},
		edit: func(ns *framework.Namespace) {
			instance := instantiateV1alpha1(ns, "ClusterTemplateInstance", selectsSiblings+"sync: true, "+editedGreeting)
			kept := ns.Sibling("b")
			kept.ConfigMap("settings").Await(".data.key", "edited")
			assert.Equal(ns.T, password, kept.Object("Secret", "random").Field(".data.key"))

			selectedNamespace(ns, "c").ConfigMap("settings").Await(".data.key", "edited")
			left := deselectNamespace(ns, "a")
			left.ConfigMap("settings").AwaitGone()
			left.Object("Secret", "random").AwaitGone()
			instance.Await(".status.deployedNamespaces", `{"$NS-b":{"status":"Deployed"},"$NS-c":{"status":"Deployed"}}`)
			assert.Equal(ns.T, role, ns.Object("ClusterRole", "$NS").UID(), "the other namespaces still render it")
		},
	}
}

// v1alpha1WithoutSync has an instance of each kind that was deployed once, and then edited by hand.
func v1alpha1WithoutSync(ns *framework.Namespace) scenario {
	selected := selectedNamespace(ns, "a")
	template := publishV1alpha1(ns, "manifests: ["+greetingManifest+"]")
	instance, clusterInstance := instantiateV1alpha1(ns, "TemplateInstance", ""), instantiateV1alpha1(ns, "ClusterTemplateInstance", selectsSiblings)
	instance.Await(".status.status", "Deployed")
	clusterInstance.Await(".status.deployedNamespaces.*.status", "Deployed")
	clusterInstance.Await(readyStatus, "True")
	ns.ConfigMap("settings").Patch("data: {key: by hand}")
	selected.ConfigMap("settings").Patch("data: {key: by hand}")

	return scenario{
		owners: []framework.Object{instance, clusterInstance, template},
		edit: func(ns *framework.Namespace) {
			selectedNamespace(ns, "b").ConfigMap("settings").Await(".data.key", "hello")
			edited := []framework.Object{ns.ConfigMap("settings"), ns.Sibling("a").ConfigMap("settings")}
			for _, settings := range edited {
				assert.Equal(ns.T, "by hand", settings.Field(".data.key"), settings)
			}

			instantiateV1alpha1(ns, "TemplateInstance", "sync: true")
			instantiateV1alpha1(ns, "ClusterTemplateInstance", selectsSiblings+"sync: true")
			for _, settings := range edited {
				settings.Await(".data.key", "hello")
			}
		},
	}
}
