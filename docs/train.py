import torch

model = torch.nn.Linear(1024, 1024).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
outputs = []
for step in range(1000):
    output = model(torch.randn(256, 1024, device="cuda"))
    optimizer.zero_grad()
    output.square().mean().backward()
    optimizer.step()
    outputs.append(output.detach())
