# Make the secret first, then set the image and the settings below:
#
#   kubectl create secret generic hopring \
#     --from-literal=HOPRING_ADMIN_KEY="$(openssl rand -hex 24)" \
#     --from-literal=HOPRING_CLUSTER_SECRET="$(openssl rand -hex 24)"
#   kubectl apply -k deploy/kubernetes
#
# Push the image to your registry before that. Point your ingress at the Service hopring, and add the
# ingress's addresses below as HOPRING_TRUSTED_PROXIES. kubectl scale resizes the ring with a warm
# hand-over. The saved cache outlasts a pod only if you give /data a persistent volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [hopring.yaml]
images:
  - name: hopring
    newName: registry.example.com/hopring
    newTag: latest
configMapGenerator:
  - name: hopring
    literals:
      - HOPRING_BASE_URL=https://go.example.com
      - HOPRING_CASSANDRA=cassandra
      # The memory limit in hopring.yaml leaves room above this.
      - HOPRING_CACHE_SIZE=512MiB
      - HOPRING_LOG_FORMAT=json
