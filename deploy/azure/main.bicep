// Synapse on Azure Container Apps, against a PostgreSQL server you already have. See docs/deployment.md.

@description('Prefix of every resource name.')
@maxLength(20)
param name string = 'synapse'

@description('The region of the Container Apps environment.')
param location string = resourceGroup().location

@description('A Container Apps environment in this resource group that can reach the database.')
param environmentName string

@description('The image built from the Dockerfile, such as example.azurecr.io/synapse:0.1.0.')
param image string

@description('Resource id of a user-assigned identity that has AcrPull on the registry.')
param identityId string

@secure()
param databaseUrl string

@secure()
param secretKey string

@secure()
param encryptionKeys string

@description('Optional. Without Redis, workers find new runs by polling PostgreSQL.')
@secure()
param redisUrl string = ''

@description('Further environment variables, such as EMAIL_URL or SYNAPSE_METRICS_TOKEN. Each is stored as a secret.')
@secure()
param settings object = {}

@description('The host name people use, if not the one Azure gives the web app.')
param hostName string = ''

@description('Comma-separated CIDRs of the private networks that connections may reach.')
param privateNetworks string = ''

@description('Deploy no worker, clock or watchdog: schedules can be administered, and nothing fires.')
param webOnly bool = false

@minValue(1)
param maxWorkers int = 10

resource environment 'Microsoft.App/managedEnvironments@2024-03-01' existing = {
  name: environmentName
}

var host = empty(hostName) ? '${name}-web.${environment.properties.defaultDomain}' : hostName
var identity = { type: 'UserAssigned', userAssignedIdentities: { '${identityId}': {} } }
var registries = [{ server: split(image, '/')[0], identity: identityId }]

var further = map(items(settings), each => { variable: each.key, secret: toLower(replace(each.key, '_', '-')), value: string(each.value) })

var secrets = concat(
  [
    { name: 'database-url', value: databaseUrl }
    { name: 'secret-key', value: secretKey }
    { name: 'encryption-keys', value: encryptionKeys }
  ],
  empty(redisUrl) ? [] : [{ name: 'redis-url', value: redisUrl }],
  map(further, each => { name: each.secret, value: each.value })
)

var env = concat(
  [
    { name: 'DATABASE_URL', secretRef: 'database-url' }
    { name: 'SECRET_KEY', secretRef: 'secret-key' }
    { name: 'SYNAPSE_ENCRYPTION_KEYS', secretRef: 'encryption-keys' }
    { name: 'SYNAPSE_PUBLIC_URL', value: 'https://${host}' }
    { name: 'ALLOWED_HOSTS', value: host }
    // Nothing reads it. Azure makes a revision only when the template changes, and secrets lie outside the template.
    { name: 'SECRETS_FINGERPRINT', value: uniqueString(string(secrets)) }
  ],
  empty(redisUrl) ? [] : [{ name: 'REDIS_URL', secretRef: 'redis-url' }],
  empty(privateNetworks) ? [] : [{ name: 'SYNAPSE_PRIVATE_NETWORKS', value: privateNetworks }],
  map(further, each => { name: each.variable, secretRef: each.secret })
)

var small = { cpu: json('0.5'), memory: '1Gi' }

resource web 'Microsoft.App/containerApps@2024-03-01' = {
  name: '${name}-web'
  location: location
  identity: identity
  properties: {
    environmentId: environment.id
    configuration: {
      secrets: secrets
      registries: registries
      ingress: { external: true, targetPort: 8000, allowInsecure: false }
    }
    template: {
      terminationGracePeriodSeconds: 60
      containers: [
        {
          name: 'web'
          image: image
          args: ['web', '--bind', '0.0.0.0:8000']
          env: env
          resources: small
          probes: [
            { type: 'Startup', httpGet: { path: '/healthz', port: 8000 }, periodSeconds: 10, failureThreshold: 10 }
            { type: 'Liveness', httpGet: { path: '/healthz', port: 8000 }, timeoutSeconds: 5 }
            { type: 'Readiness', httpGet: { path: '/readyz', port: 8000 }, timeoutSeconds: 5 }
          ]
        }
      ]
      scale: { minReplicas: 1, maxReplicas: 3 }
    }
  }
}

resource worker 'Microsoft.App/containerApps@2024-03-01' = if (!webOnly) {
  name: '${name}-worker'
  location: location
  identity: identity
  properties: {
    environmentId: environment.id
    configuration: { secrets: secrets, registries: registries }
    template: {
      terminationGracePeriodSeconds: 60
      containers: [
        {
          name: 'worker'
          image: image
          args: ['worker', '--health-bind', '0.0.0.0:8001']
          env: env
          resources: { cpu: 1, memory: '2Gi' }
          probes: [
            { type: 'Startup', httpGet: { path: '/healthz', port: 8001 }, periodSeconds: 10, failureThreshold: 10 }
            { type: 'Liveness', httpGet: { path: '/healthz', port: 8001 }, timeoutSeconds: 5 }
          ]
        }
      ]
      scale: {
        // The view counts waiting work, not work in hand: scaling to zero would stop a busy worker.
        minReplicas: 1
        maxReplicas: maxWorkers
        rules: [
          {
            name: 'queue-depth'
            custom: {
              type: 'postgresql'
              metadata: { query: 'SELECT runnable FROM synapse_queue_depth', targetQueryValue: '20' }
              auth: [{ secretRef: 'database-url', triggerParameter: 'connection' }]
            }
          }
        ]
      }
    }
  }
}

// Two jobs, so that the watchdog notices a dead clock.
var timers = [
  { name: 'clock', args: ['scheduler_tick'] }
  { name: 'watchdog', args: ['watchdog'] }
]

resource everyMinute 'Microsoft.App/jobs@2024-03-01' = [
  for timer in timers: if (!webOnly) {
    name: '${name}-${timer.name}'
    location: location
    identity: identity
    properties: {
      environmentId: environment.id
      configuration: {
        secrets: secrets
        registries: registries
        triggerType: 'Schedule'
        scheduleTriggerConfig: { cronExpression: '* * * * *', parallelism: 1, replicaCompletionCount: 1 }
        replicaTimeout: 300
        replicaRetryLimit: 0 // The next minute is the retry.
      }
      template: { containers: [{ name: timer.name, image: image, args: timer.args, env: env, resources: small }] }
    }
  }
]

resource migrate 'Microsoft.App/jobs@2024-03-01' = {
  name: '${name}-migrate'
  location: location
  identity: identity
  properties: {
    environmentId: environment.id
    configuration: {
      secrets: secrets
      registries: registries
      triggerType: 'Manual'
      manualTriggerConfig: { parallelism: 1, replicaCompletionCount: 1 }
      replicaTimeout: 1800
      replicaRetryLimit: 0
    }
    template: {
      containers: [{ name: 'migrate', image: image, args: ['migrate', '--no-input'], env: env, resources: small }]
    }
  }
}

output url string = 'https://${host}'
