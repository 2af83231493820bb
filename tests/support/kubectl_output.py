"""Output of kubectl for one broken workload."""

PODS = """NAME                   READY   STATUS             RESTARTS      AGE   IP         NODE   NOMINATED NODE
till-6b7c8d9f4-x7k2p   0/1     CrashLoopBackOff   4 (20s ago)   5m    10.1.0.4   elm    <none>
stock-0                1/1     Running            0             9d    10.1.0.5   elm    <none>
"""
SERVICES = """NAME    TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)          AGE   SELECTOR
till    NodePort    10.0.0.4     <none>        80:30080/TCP     9d    app=till
stock   ClusterIP   None         <none>        5432/TCP         9d    app=stock
"""
CLAIMS = """NAME   STATUS    VOLUME   CAPACITY   ACCESS MODES   STORAGECLASS   AGE
data   Pending                                      fast           2m
"""
EVENTS = "20s   Warning   BackOff   pod/till-6b7c8d9f4-x7k2p   Back-off restarting failed container main\n"
POD = """Name:             till-6b7c8d9f4-x7k2p
Namespace:        shop
Node:             elm/192.0.2.4
Labels:           app=till
                  tier=front
Status:           Running
Controlled By:    ReplicaSet/till-6b7c8d9f4
Containers:
  main:
    Image:          till:3
    Ports:          8080/TCP, 9090/TCP
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       Error
      Exit Code:    137
      Started:      Tue, 05 Mar 2024 14:00:00 +0000
      Finished:     Tue, 05 Mar 2024 14:00:30 +0000
    Ready:          False
    Restart Count:  4
    Limits:
      memory:  1Gi
    Liveness:  http-get http://:8081/up delay=0s timeout=1s period=10s #success=1 #failure=3
    Environment:
      STOCK_URL:    postgres://till:Tr0ub4dor-and-3@stock:5432/stock
      DB_PASSWORD:  <set to the key 'word' in secret 'login'>  Optional: false
Conditions:
  Type    Status
  Ready   False
Tolerations:      node.kubernetes.io/not-ready:NoExecute op=Exists for 300s
Events:
  Type     Reason     Age               From     Message
  ----     ------     ----              ----     -------
  Warning  Unhealthy  30s (x9 over 5m)  kubelet  Liveness probe failed: dial tcp 10.1.0.4:8081: connection refused
  Normal   Killing    30s (x4 over 5m)  kubelet  Container main failed liveness probe, will be restarted
"""
NODE = """Name:               elm
Roles:              <none>
Taints:             gpu=yes:NoSchedule
Unschedulable:      false
Conditions:
  Type   Status  LastHeartbeatTime                 LastTransitionTime                Reason        Message
  ----   ------  -----------------                 ------------------                ------        -------
  Ready  True    Tue, 05 Mar 2024 14:01:00 +0000   Mon, 04 Mar 2024 14:00:00 +0000   KubeletReady  posting
Allocatable:
  cpu:  4
Events:  <none>
"""
POLICY = """Name:         inside
Namespace:    shop
Spec:
  PodSelector:     app in (stock,till)
  Allowing ingress traffic:
    To Port: 5432/TCP
    From:
      PodSelector: app=till
  Not affecting egress traffic
  Policy Types: Ingress
"""
TEXTS = [PODS, SERVICES, CLAIMS, EVENTS, POD, NODE, POLICY]
