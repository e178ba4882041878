package v2alpha1

// Condition types of a Template.
const (
	ConditionValid             = "Valid"
	ConditionDryRunRendered    = "DryRunRendered"
	ConditionEnforcementActive = "EnforcementActive"
	ConditionSourceAccessible  = "SourceAccessible"
	ConditionRolledOut         = "RolledOut"
	ConditionHistoryStored     = "HistoryStored"
	ConditionAPIPublished      = "APIPublished"
	// ConditionStalled and ConditionReconciling are how kstatus learns that a Template is not valid.
	ConditionStalled     = "Stalled"
	ConditionReconciling = "Reconciling"
	// ConditionDeleting also appears on an instance whose teardown is blocked.
	ConditionDeleting = "Deleting"
)

// Reasons in a Template's conditions.
const (
	ReasonValidationSucceeded   = "ValidationSucceeded"
	ReasonValidationFailed      = "ValidationFailed"
	ReasonSpecInvalid           = "SpecInvalid"
	ReasonRenderSucceeded       = "RenderSucceeded"
	ReasonRenderFailed          = "RenderFailed"
	ReasonDryRunSkipped         = "DryRunSkipped"
	ReasonDeletionBlocked       = "DeletionBlocked"
	ReasonNotTrusted            = "NotTrusted"
	ReasonWebhookActive         = "WebhookActive"
	ReasonWebhooksDisabled      = "WebhooksDisabled"
	ReasonWebhookUnavailable    = "WebhookUnavailable"
	ReasonRepositoryReachable   = "RepositoryReachable"
	ReasonRepositoryUnreachable = "RepositoryUnreachable"
	ReasonChartDigestMismatch   = "ChartDigestMismatch"
	ReasonHalted                = "Halted"
	ReasonPaused                = "Paused"
	ReasonComplete              = "Complete"
)

// Reasons in a Template's APIPublished condition, besides SpecInvalid, NotTrusted and Waiting.
const (
	ReasonPublished        = "Published"
	ReasonObjectsWouldFail = "ObjectsWouldFail"
	ReasonCRDConflict      = "CRDConflict"
	ReasonTypeChanged      = "TypeChanged"
	ReasonAccessDenied     = "AccessDenied"
	ReasonPublishFailed    = "PublishFailed"
)

// Reasons that an object of a published kind has besides those of its instance.
const (
	ReasonInstanceConflict    = "InstanceConflict"
	ReasonInstanceWriteFailed = "InstanceWriteFailed"
)

// Condition types of a TemplateInstance. Ready follows from the first five, which a reconcile sets in this order.
const (
	ConditionTemplateResolved       = "TemplateResolved"
	ConditionTargetNamespaceAllowed = "TargetNamespaceAllowed"
	ConditionParametersValid        = "ParametersValid"
	ConditionRendered               = "Rendered"
	ConditionApplied                = "Applied"
	ConditionSynced                 = "Synced"
	ConditionChangesWaiting         = "ChangesWaiting"
	ConditionParameterWatchesActive = "ParameterWatchesActive"
	ConditionHelmReleaseRemains     = "HelmReleaseRemains"
	ConditionReady                  = "Ready"
)

// Reasons in a TemplateInstance's conditions.
const (
	ReasonSuccess                      = "Success"
	ReasonReconciled                   = "Reconciled"
	ReasonNotReached                   = "NotReached"
	ReasonWaiting                      = "Waiting"
	ReasonTemplateNotFound             = "TemplateNotFound"
	ReasonVersionNotFound              = "VersionNotFound"
	ReasonVersionRetired               = "VersionRetired"
	ReasonNamespaceNotPermitted        = "NamespaceNotPermitted"
	ReasonNotInstantiable              = "NotInstantiable"
	ReasonAllParametersResolved        = "AllParametersResolved"
	ReasonParameterResolutionFailed    = "ParameterResolutionFailed"
	ReasonParameterAccessDenied        = "ParameterAccessDenied"
	ReasonNamespaceSelectorMatchedZero = "NamespaceSelectorMatchedZero"
	ReasonServiceAccountRequired       = "ServiceAccountRequired"
	ReasonServiceAccountNotFound       = "ServiceAccountNotFound"
	ReasonImpersonationNotPermitted    = "ImpersonationNotPermitted"
	ReasonWatchesActive                = "WatchesActive"
	ReasonPolling                      = "Polling"
	ReasonInvalidParameter             = "InvalidParameter"
	ReasonOverrideNotAllowed           = "OverrideNotAllowed"
	ReasonTemplateInvalid              = "TemplateInvalid"
	ReasonTemplateExecutionFailed      = "TemplateExecutionFailed"
	ReasonNestingLimitExceeded         = "NestingLimitExceeded"
	ReasonGeneratedValueConflict       = "GeneratedValueConflict"
	ReasonApplyFailed                  = "ApplyFailed"
	ReasonOwnershipConflict            = "OwnershipConflict"
	ReasonInvalidDeletionPolicy        = "InvalidDeletionPolicy"
	ReasonDisposalFailed               = "DisposalFailed"
	ReasonSyncActive                   = "SyncActive"
	ReasonFieldConflict                = "FieldConflict"
	ReasonFeedbackLoop                 = "FeedbackLoop"
	ReasonDriftNotRepaired             = "DriftNotRepaired"
	ReasonFrozen                       = "Frozen"
	ReasonChangesWaiting               = "ChangesWaiting"
	ReasonHookFailed                   = "HookFailed"
	ReasonStepFailed                   = "StepFailed"
	ReasonDependencyCycle              = "DependencyCycle"
	ReasonRolloutPending               = "RolloutPending"
	ReasonPruneBlocked                 = "PruneBlocked"
	ReasonStorageLimitReached          = "StorageLimitReached"
	ReasonTakenOver                    = "TakenOver"
	ReasonSuspended                    = "Suspended"
)

// Conditions that describe an instance's live objects, and their reasons. None affects Ready or the phase.
const (
	ConditionHealthy              = "Healthy"
	ConditionOutputsResolved      = "OutputsResolved"
	ConditionStatusFieldsResolved = "StatusFieldsResolved"

	ReasonHealthy                = "Healthy"
	ReasonProgressing            = "Progressing"
	ReasonDegraded               = "Degraded"
	ReasonMissing                = "Missing"
	ReasonOutputResolutionFailed = "OutputResolutionFailed"
	ReasonFieldEvaluationFailed  = "FieldEvaluationFailed"
)
