/* A Windows game whose main thread spins five times for 200 ms, and then for FREEZE_SECONDS. */
#define COBJMACROS
#define INITGUID
#include <d3d11.h>
#include <stdlib.h>

static void spin(DWORD ms)
{
    for (ULONGLONG end = GetTickCount64() + ms; GetTickCount64() < end;)
        continue;
}

int main(void)
{
    const char *freeze = getenv("FREEZE_SECONDS");
    DXGI_SWAP_CHAIN_DESC description = {
        .BufferDesc = {.Width = 160, .Height = 120, .Format = DXGI_FORMAT_B8G8R8A8_UNORM},
        .SampleDesc.Count = 1,
        .BufferUsage = DXGI_USAGE_RENDER_TARGET_OUTPUT,
        .BufferCount = 1,
        .OutputWindow = CreateWindowA("STATIC", "game", WS_POPUP | WS_VISIBLE, 0, 0, 160, 120, NULL,
                                      NULL, NULL, NULL),
        .Windowed = TRUE,
    };
    IDXGISwapChain *swapchain;
    ID3D11Device *device;
    ID3D11DeviceContext *context;
    ID3D11Resource *image;
    ID3D11RenderTargetView *view;
    if (FAILED(D3D11CreateDeviceAndSwapChain(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0,
                                             D3D11_SDK_VERSION, &description, &swapchain, &device,
                                             NULL, &context)) ||
        FAILED(IDXGISwapChain_GetBuffer(swapchain, 0, &IID_ID3D11Resource, (void **)&image)) ||
        FAILED(ID3D11Device_CreateRenderTargetView(device, image, NULL, &view)))
        return EXIT_FAILURE;

    for (int frame = 1; frame < 420; frame++) {
        for (MSG message; PeekMessageA(&message, NULL, 0, 0, PM_REMOVE);)
            DispatchMessageA(&message);
        Sleep(10);
        if (frame == 400)
            spin(freeze ? 1000 * strtoul(freeze, NULL, 10) : 0);
        else if (frame >= 150 && frame % 50 == 0)
            spin(200);
        const float color[4] = {(float)frame / 420, 0, 0, 1};
        ID3D11DeviceContext_ClearRenderTargetView(context, view, color);
        IDXGISwapChain_Present(swapchain, 0, 0);
    }
    /* This ends Direct3D's thread. Wine 8 can crash if it has to kill that thread at exit. */
    ID3D11RenderTargetView_Release(view);
    ID3D11Resource_Release(image);
    IDXGISwapChain_Release(swapchain);
    ID3D11DeviceContext_Release(context);
    ID3D11Device_Release(device);
    return EXIT_SUCCESS;
}
