# Health checks for Argo CD, as a patch:
#   kubectl -n argocd patch configmap argocd-cm --patch-file config/argocd/health.yaml
data:
  resource.customizations.health.templates.v2.stakater.com_Template: |
    local status = obj.status
    if status == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The operator has not checked this generation yet"}
    end

    local failure, rollout, published
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "RolledOut" then
        rollout = condition
      elseif condition.type == "APIPublished" then
        published = condition
      elseif condition.status == "False" and (failure == nil or condition.type == "Valid") then
        failure = condition
      end
    end
    if status.phase == "Invalid" or status.phase == "Error" then
      return {status = "Degraded", message = failure and failure.message or status.phase}
    end
    if status.phase ~= "Valid" then
      return {status = "Progressing", message = "The operator is checking the Template"}
    end
    if published ~= nil and published.status ~= "True" then
      return {status = published.status == "False" and "Degraded" or "Progressing", message = published.message}
    end

    for _, version in ipairs(status.versions or {}) do
      if version.reason == "Halted" then
        return {status = "Degraded", message = "Version " .. version.version .. ": " .. (version.message or version.reason)}
      end
    end
    local unfinished = {Progressing = "Progressing", Halted = "Degraded", Paused = "Suspended"}
    if rollout ~= nil and unfinished[rollout.reason] ~= nil then
      return {status = unfinished[rollout.reason], message = rollout.message}
    end
    return {status = "Healthy", message = "The Template is valid"}

  # This one also suits a kind that a Template publishes: copy it to resource.customizations.health.GROUP_KIND.
  resource.customizations.health.templates.v2.stakater.com_TemplateInstance: |
    local status = obj.status
    if status == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The operator has not seen this generation yet"}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, synced, healthy = conditions.Ready or {}, conditions.Synced or {}, conditions.Healthy or {}
    local function verdict(health, condition)
      return {status = health, message = condition.message}
    end

    if synced.reason == "Suspended" then
      return verdict("Suspended", synced)
    elseif ready.status == "False" then
      return verdict("Degraded", ready)
    elseif ready.status ~= "True" then
      return verdict("Progressing", ready)
    elseif synced.reason == "Frozen" then
      -- Its objects belong to their users now, whatever those have done with them.
      return verdict("Healthy", synced)
    elseif synced.reason == "PruneBlocked" then
      return verdict("Degraded", synced)
    elseif healthy.reason == "Degraded" or healthy.reason == "Missing" then
      return verdict("Degraded", healthy)
    elseif healthy.status ~= nil and healthy.status ~= "True" then
      return verdict("Progressing", healthy)
    end
    return verdict("Healthy", ready)

  resource.customizations.health.templates.v2.stakater.com_TemplateInstanceSet: |
    local status = obj.status
    if status == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The operator has not seen this generation yet"}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, healthy = conditions.Ready or {}, conditions.Healthy or {}
    local function verdict(health, condition)
      return {status = health, message = condition.message}
    end

    if ready.status == "False" then
      return verdict("Degraded", ready)
    elseif ready.reason == "Paused" then
      return verdict("Suspended", ready)
    elseif ready.status ~= "True" then
      return verdict("Progressing", ready)
    elseif healthy.reason == "Degraded" or healthy.reason == "Missing" then
      return verdict("Degraded", healthy)
    elseif healthy.status ~= "True" then
      return verdict("Progressing", healthy)
    end
    return verdict("Healthy", ready)
