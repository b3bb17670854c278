# README.md in this folder explains each key.
measure:
  ranks: 2
  rounds: 5
  traced_on: native
  networks: [native, tcp, tcp-1gbit]
  programs:
    jacobi-square: {app: jacobi2d, block: 288x288, iterations: 2400}
    jacobi-strip: {app: jacobi2d, block: 64x3072, iterations: 720}
    overlap-square: {app: jacobi2d-overlap, block: 512x512, iterations: 1200}
    overlap-strip: {app: jacobi2d-overlap, block: 112x2560, iterations: 720}
    cg-cube: {app: cg, block: 20x20x20, iterations: 1200}
    cg-slab: {app: cg, block: 5x48x48, iterations: 720}
    wavefront-column: {app: wavefront, block: 20x20x40, iterations: 96}
    wavefront-slab: {app: wavefront, block: 10x64x16, iterations: 96}

scaling:
  apps: {jacobi2d: 512x512, cg: 32x32x32, wavefront: 16x16x32}
  ranks: [1, 4, 16, 64, 256, 1024, 4096]
  machines: [machines/imagined-cluster.yaml]

timeline: jacobi-strip
